# The root is read-only on the device, so Python cannot cache bytecode there itself.
cd /opt/stroke-eit/lib/python3*/site-packages
rm -r bin
find . -type d -name tests -prune -exec rm -r {} +
python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash "$PWD"
