FROM gcr.io/oss-fuzz-base/base-builder
# Install what the unwinder needs to compile here, such as CPython's headers.

# Set this to the address and tag that the unwinder's FetchContent_Declare(stackrace) names.
RUN git clone --depth 1 --branch main https://example.com/stackrace.git "$SRC/stackrace"
# For OSS-Fuzz, clone the unwinder there instead, and copy build.sh from beside this file.
COPY . $SRC/unwinder
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/unwinder
