kind: wandb
project: painting2photo
entity: null
mode: null  # null: online with a key, otherwise offline
log_images: false  # true also uploads the sample and evaluation image grids
