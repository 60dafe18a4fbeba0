#!/bin/sh
# Makes results/example-repository: two commits of a program, of which the second is slower.
set -e
here=$(cd "$(dirname "$0")" && pwd)
git init --quiet results/example-repository
cd results/example-repository
commit() { git add . && git -c user.name=example -c user.email=example@example.org commit --quiet -m "$1"; }

cp "$here/sum.c" .
commit "Sum a matrix row by row"
sed -i 's/matrix\[i\]\[j\];/matrix[j][i];/' sum.c
commit "Sum it column by column"
