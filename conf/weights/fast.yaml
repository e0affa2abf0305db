# @package loss
alpha_g: 0.0
alpha_f: 0.0
beta: 0.0
gamma: 0.0
structure: 0.7
colour: 0.3
stray: 0.0
paper: 0.0
