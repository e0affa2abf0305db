defaults:
  - _self_
  - model: paper
  - weights: paper
  - losses: full
  - trainer: tuned
  - logger: wandb
  - evaluator: quality
  - callbacks: null
  - dataset: builtin
  - experiment: null
  - row: null
  - debug: null
  - override hydra/job_logging: none

output: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}  # the run directory
resume: null     # a run directory, to continue in it
init_from: null  # a model, to start from its generators
seed: 0
name: custom         # the run's label in logs and reports (default: its experiment's)
published_row: null  # the row of the paper's tables whose figures a report shows beside this run
plugins: []          # modules to import first, such as one that calls register_generator
callbacks: {}        # further Lightning callbacks by name, each {_target_: module.Class, ...arguments}
optimized_metric: null  # the logged metric to return to Hydra's sweepers

dataset:
  root: null
  paintings: {}            # further directories by name, each {directory: DIR, weight: 1, genre: TEXT}
  photos: {}
  size: 256                # side of the training crops
  scale: ${.size}          # short side of the paintings that they are cut from, and the model's working scale
  photo_scale: ${.scale}   # the same for the photos
  batch_size: 1            # on each device
  test_share: 0.1          # without test directories, the fraction of the files that is kept for testing
  holdout: 0.0             # fraction of the training files to set aside and score, in place of the test files
  zoom: 1.0                # crops are shrunk at random, by up to this factor
  magnify: 1.0             # crops of paintings are enlarged at random, by up to this factor
  ageing: 0.0              # fraction of the paintings that the generator sees darkened, browned and faded

loss:
  adversarial: least_squares  # or log, wasserstein
  content_form: relative      # or plain
  backdrop: null              # [red,green,blue] that bare paper should become
  pigments: true              # on a backdrop, keep coloured and white paint as it is
  petals: false               # and pale areas that faint lines or a blush mark as flowers
  dapple: 0.0                 # from 0 to 1: light and shade on the backdrop, as of blurred foliage
  leeway: 0.3                 # how far bare paper may stay from the backdrop before loss.paper counts
  loose: 0.0                  # from 0 to 1: how much less structure and content count on wide bare paper
  more: {}                    # weights of built-in terms that have no setting of their own: calm
  terms: {}                   # further terms by name, each {_target_: module.Class, weight: 1, ...arguments}

optimizer:
  kind: adam        # or rmsprop, whose decay is the second beta
  lr: 2.0e-4
  discriminator_lr_ratio: 1.0  # the discriminators' learning rate over the generators'
  betas: [0.5, 0.999]
  epochs: 200       # length of the schedule; an epoch is one pass over the larger domain
  warmup_steps: 0
  decay_from: 0.5   # fraction of the schedule after which the learning rate falls linearly to 0
  whiten: false     # even out the singular values of the generators' gradients
  critic_steps: 1   # updates of the discriminators on each batch
  clip: null        # limit on the discriminators' weights

checkpoint:
  every: 2000  # steps; 0 saves only at the end
  keep: 2

evaluator: null

hydra:
  output_subdir: null
  run:
    dir: ${output}
  sweep:
    dir: ${output}
    subdir: ${job_name:${hydra.overrides.task},${hydra.sweep.dir}}
  job:
    name: train
  callbacks:
    signal_forwarding:
      _target_: painting2photo.cli.joblib_signals.SignalForwardingCallback
  help:
    template: |
      python -m painting2photo.train dataset=bird loss.gamma=0

      Trains a model that turns paintings into photos. With no dataset, a tiny one on built-in images.

        dataset=flower|bird|landscape   reads $$PAINTING2PHOTO_DATA/<name> (default data/<name>)
        dataset.root=DIR                trainA/ and trainB/, or paintings/ and photos/
        experiment=fast                 a good model in minutes; the default is the paper's recipe
        experiment=ablations            the paper's eight rows; also loss_weights, domains, or one row
        experiment=NAME                 experiments/NAME.yaml in the working directory; plugins=[MODULE]
        name=TEXT                       the run's label in logs and reports
        output=DIR                      the run directory (default outputs/<date>/<time>)
        resume=DIR                      continue that run
        init_from=MODEL                 fine-tune a model
        loss.alpha_g= loss.alpha_f= loss.beta= loss.gamma=    cycle, cycle, identity, content; 0 skips
        dataset.size=256 dataset.batch_size=1 seed=0
        trainer.max_steps=N trainer.max_time=20m trainer.devices=1 checkpoint.every=2000
        model=paper|tiny|fast           weights=paper|cyclegan|fast
        losses=full|no_cycle|no_identity|no_content|gan_only
        trainer=tuned|plain|ddp         logger=wandb|csv|tensorboard    evaluator=quality|all|paper|none
        callbacks=early_stopping|best_kid    debug=default|profiler|anomaly
        +trainer.arguments.NAME=VALUE   optimized_metric=translated/kid

      Add --cfg job to see every setting, and --multirun to sweep: --multirun loss.gamma=0,1,10
