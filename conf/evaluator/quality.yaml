# Realism and faithfulness.
every: 0         # steps; 0 scores only at the end
paintings: 1000  # at most this many test paintings
photos: 500      # at most this many reference photos, for KID and FID
reference: test  # the test photos; test_and_train adds training photos up to that number
quality: true
nearest: null    # a network below, to find each result's nearest training photo
classifiers: []  # networks on which to fit a classifier of the photos, if the paintings have labels
segmenters: []   # the same for segmentation, if they have masks
judges: []       # linear probe files from painting2photo.finetune
labels: null     # a CSV or class directories (default: labels.csv in the data set, or its own class directories)
masks: null      # a directory (default: masks/ in the data set)
kid_networks: [] # with quality: further networks below on which to report KID, as NETWORK_kid
more: {}         # your own evaluators, each as NAME: {_target_: module.Class, ARGUMENT: VALUE}
networks:        # weights: a Hugging Face name, a file, or torchvision/<name of the weights>
  inception: {name: inception_v3, weights: timm/inception_v3.tv_in1k, size: 299}
  dinov2: {name: vit_small_patch14_dinov2, weights: timm/vit_small_patch14_dinov2.lvd142m, size: 224}
  resnet50: {name: resnet50, weights: timm/resnet50.a1_in1k, size: 224}
  resnet152: {name: resnet152, weights: torchvision/IMAGENET1K_V1, size: 224}
  deeplabv3: {name: deeplabv3_resnet101, weights: torchvision/COCO_WITH_VOC_LABELS_V1, size: 520}
