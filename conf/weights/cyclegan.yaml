# @package loss
alpha_g: 10.0
alpha_f: 10.0
beta: 5.0
gamma: 0.0
structure: 0.0
colour: 0.0
stray: 0.0
paper: 0.0
