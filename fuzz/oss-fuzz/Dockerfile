# For projects/stackrace/ of google/oss-fuzz. Set the address to the main_repo of project.yaml.
FROM gcr.io/oss-fuzz-base/base-builder
RUN git clone --depth 1 https://example.com/stackrace.git "$SRC/stackrace"
WORKDIR $SRC/stackrace
COPY build.sh $SRC/
