# @package loss
alpha_g: 0.0
alpha_f: 0.0
