# @package _global_
evaluator: null
