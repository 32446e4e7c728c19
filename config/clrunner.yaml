# This machine's settings, which clrunner reads from /etc/clrunner/clrunner.yaml or from --config.
# Every key is optional. After a change, restart the units.

# The most memory that one run of clrunner may take, whatever its job file or --budget says.
# A size, or a map of any of total, device, host, disk and build.
#budget: 16GiB

# The device for jobs that name none: auto, gpu, cpu, an index from `clrunner devices`, or part of
# a name. On a machine with a GPU, say gpu: should its driver be late at boot, jobs then wait for
# it instead of running on the CPU.
#device: gpu

# Where compiled kernels and measurements are kept. It must allow execution, and can be deleted
# at any time. The units use /var/cache/clrunner, and a user's own runs ~/.cache/clrunner.
#cache: /scratch/clrunner-cache

# The most disk space that the cache may take. What has gone unused longest is deleted first.
#cache_size: 1GiB
