# @package loss
alpha_g: 1.0    # cycle: painting, photo, painting
alpha_f: 0.5    # cycle: photo, painting, photo
beta: 10.0      # identity
gamma: 1.0      # content
structure: 0.0  # the fast recipe's terms
colour: 0.0
stray: 0.0
paper: 0.0
