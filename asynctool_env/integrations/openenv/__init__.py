"""The text environments over OpenEnv's protocol, behind `asynctool serve`."""
