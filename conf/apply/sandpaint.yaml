# The defaults are those of SandSettings, which the Python function shares.
defaults:
  - sand_defaults
  - edges: sobel
  - no_run_folder
  - _self_

hydra:
  help:
    template: |
      python -m painting2photo.sandpaint input=photo.jpg output=out

      Turns a photo, or a directory of them, into sand paintings, under the same names.

        input=PATH  output=out       an image or a directory, and a directory
        method=strokes               or instant (a filter), or by style transfer: lightbox, paper, plain
        style=amber                  or sepia, moonlight, or any image
        rect=[x,y,width,height]      around the subject; with neither this nor mask=, it is found for you
        mask=PATH                    a mask, or a directory with the photos' names and subdirectories
        subject.kind=auto            dinov2 (downloaded once), or color, as for instant or vgg.weights=FILE
        subject.weights=FILE  subject.probe=FILE      a local DINOv2-small, and a probe from fit_probe
        steps=false                  also write NAME.steps.jpg: mask, smoothing, edges, layers
        output_size=N  dpi=N         the result's long side (default: the photo's), and its print resolution
        animate=false                mp4 also writes NAME.pour.mp4, and true NAME.pour.gif
        duration=20  fps=30  video_size=1080      of the video; a GIF takes duration= too (default 7)
        size=740  grain=1.0  seed=0  the working long side, and the amount of grain
        edges=sobel                  or canny, xdog, hed (with edges.weights=FILE)
        edges.threshold=0.1          from 0 to 1 (default: from the image)
        blend=[.15,.55,.1,.1,.1]     original, subject, and the three smoothed layers
        logger=none                  or csv, wandb, tensorboard
        format=png  overwrite=false  device=auto      as in translate

      For style transfer. Without method=, any of these selects lightbox:

        alpha=1 beta=N               content and style weights (default beta: the method's own)
        iterations=[N,...]           at each size, doubling up to the working one
        vgg.name=vgg16               or vgg19; vgg.weights=FILE for a local file
