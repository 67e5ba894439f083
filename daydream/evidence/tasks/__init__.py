"""The files of `daydream tasks`: the manifest that users write, and the results that runs leave."""
