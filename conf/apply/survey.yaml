defaults:
  - no_run_folder
  - _self_

real: null
methods: {}
# null: the stored value when a study continues, otherwise the default in the help text.
protocol: null
trials: null
practice: null
output: study
host: 127.0.0.1
port: 8000
public_host: null

hydra:
  help:
    template: |
      python -m painting2photo.survey real=photos +methods.dstn=out/dstn +methods.cyclegan=out/cyclegan output=study

      Serves a blind study with people. `report input=study` gives its results.

        real=DIRECTORY            real photos (optional for a rating)
        +methods.NAME=DIRECTORY   each method's images; files of one name show one scene
        protocol=real_or_fake     or rating, from 1 to 5
        trials=N                  from each source (default 50, or 10 for a rating)
        practice=4                trials that are not counted
        output=study              holds study.sqlite; given alone, it continues that study
        host=127.0.0.1            0.0.0.0 lets other machines take part
        port=8000
        public_host=NAME          the host name of a reverse proxy, if it has no TLS
