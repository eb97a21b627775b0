FROM gcr.io/oss-fuzz-base/base-builder
COPY . $SRC/stackrace
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/stackrace
