# Snakemake applies this to every run, over any other profile.
__use_yte__: true
__definitions__:
  - import os, sys

# On a cluster, `cores: all` would cap each job at the login node's cores.
?if not any(a.startswith(("--profile", "--executor")) for a in sys.argv) and "SNAKEMAKE_PROFILE" not in os.environ:
  cores: all

# The store's keys say what is out of date. A reinstall or a moved folder must not.
rerun-triggers: [mtime]
# Files appear whole or not at all, so one that a killed run left is good.
ignore-incomplete: true
# coalforge has a lock of its own, which ends with its owner.
nolock: true
scheduler: greedy
