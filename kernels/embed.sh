#!/bin/sh
# Usage: embed.sh TABLE ROOT FILE...
# Prints C source that holds the files, named by their path below ROOT, as an rd_embedded table.
set -eu
table=$1
root=$2
shift 2
echo '#include "operators/base/embedded.h"'
number=0
for file; do
    echo "static const unsigned char file${number}[] = {"
    od -An -v -tu1 "$root/$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    number=$((number + 1))
done
echo "const rd_embedded ${table}[] = {"
number=0
for file; do
    echo "{\"$file\", (const char *)file$number, sizeof file$number - 1},"
    number=$((number + 1))
done
echo '{0, 0, 0}};'
