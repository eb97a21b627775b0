#!/bin/bash
exec "$SRC/stackrace/fuzz/oss-fuzz/build.sh"
