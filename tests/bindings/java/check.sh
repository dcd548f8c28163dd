#!/bin/sh
# Runs the example with the jar on the class path, and the behaviours with it as a module.
set -eu
# shellcheck source=tests/bindings/outside.sh
. tests/bindings/outside.sh

cp "$package" ambi.jar
holds_libraries "$(unzip -Z1 ambi.jar)"
unzip -p ambi.jar META-INF/maven/ambi/ambi/pom.xml | cmp - "${package%.jar}.pom"
[ "$(python3 -c 'import sys, xml.etree.ElementTree as xml
pom = xml.parse(sys.stdin)
print(pom.findtext("{*}artifactId"), pom.findtext("{*}version"), sep="-")' <"${package%.jar}.pom")" = \
    "$(basename "$package" .jar)" ]
cp "$root/examples/java/Products.java" "$root/tests/bindings/java/Behaviours.java" .
example 'The product and the transform agree with Java' \
    java --enable-native-access=ALL-UNNAMED --class-path ambi.jar Products.java
behaviours java java --enable-native-access=ambi,ALL-UNNAMED --module-path ambi.jar \
    --add-modules ambi Behaviours.java
