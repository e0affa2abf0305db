"""The rows of the DSTN paper's tables, in the paper's order."""

PUBLISHED_ROWS = (
    "GANs",
    "DualGAN",
    "CycleGAN",
    "CycleGAN + identity",
    "DSTN, no cycle",
    "DSTN, no identity",
    "DSTN, no content",
    "DSTN",
)
