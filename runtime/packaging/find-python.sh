#!/bin/sh
# Prints a Python that can run the tests. The first on the PATH may be a private one that does not
# see the packages which the system installed.
for modules in 'pytest, numpy, xdist' 'pytest, numpy'; do
    for python in python3 /usr/bin/python3 python; do
        if "$python" -c "import $modules" 2>/dev/null; then
            echo "$python"
            exit 0
        fi
    done
done
echo python3
exit 1
