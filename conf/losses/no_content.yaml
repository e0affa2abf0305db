# @package loss
gamma: 0.0
