# @package loss
alpha_g: 0.0
alpha_f: 0.0
beta: 0.0
gamma: 0.0
structure: 0.0
colour: 0.0
stray: 0.0
paper: 0.0
more: {}   # every entry gets the weight 0
terms: {}  # likewise
