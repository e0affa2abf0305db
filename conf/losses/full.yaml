# @package loss
# Every term that has a weight. The other choices zero weights after the experiment is applied,
# and before loss.* on the command line.
