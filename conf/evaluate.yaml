defaults:
  - apply/no_run_folder
  - _self_
  - dataset: custom
  - evaluator: all
  - logger: wandb

model_file: null  # typed as model=
input: null
output: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
name: null
published_row: null
scale: null
strength: 1.0
device: auto
dataset:
  holdout: null     # null: 0, or the model's own if there are no test paintings
  test_share: null  # without test directories; null: the model's own, or 0.1 for a pretrained model or input=
plugins: []  # modules to import first, such as one that registers the model's generator

hydra:
  help:
    template: |
      python -m painting2photo.evaluate model=flower dataset=flower

      Scores translations of a data set's test paintings, beside the raw paintings.

        model=MODEL                     as in translate, with its scale= and strength=
        input=DIR                       or another tool's images, named like the paintings
        dataset=flower|bird|landscape   or dataset.root=DIR; dataset.holdout=0.2 scores training paintings
        output=DIR  name=TEXT           the directory for results.json, and the row's name in a report
        published_row=DSTN              the paper's row that this reproduces: a report shows its figures
        evaluator=all                   or quality (realism and faithfulness), paper (ResNet-152, DeepLabV3)
        evaluator=motifs|birds          the labels, boxes and masks of analyze, with intervals
        evaluator.judges=[FILE,...]     linear probes from finetune
        +evaluator.more.NAME._target_=module.Class    your own evaluator
        evaluator.labels=CSV|DIR  evaluator.masks=DIR
        evaluator.reference=test        KID and FID against test photos; or test_and_train
        logger=wandb|csv|tensorboard  device=auto
        logger.log_images=false         true also uploads image grids to W&B

      Add --cfg job to see every setting.
