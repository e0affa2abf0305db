# @package loss
beta: 0.0
