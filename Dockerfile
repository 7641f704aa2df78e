# One image for NVIDIA, OpenCL and CPU nodes. docs/guide/kubernetes.md says how to build and run it.

# The base must be Debian or Ubuntu. Only /bin/micromamba is copied from the other image.
ARG BASE_IMAGE=debian:13-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BASE_IMAGE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# The compilers, their packages and what they compile stay in the builder's cache between builds.
# A builder may mount folders of its own instead, and name them here.
ARG BALLAST_ENV=/root/.cache/ballast/env
ARG MAMBA_ROOT_PREFIX=/root/.cache/mamba
ARG CCACHE_DIR=/root/.cache/ccache
# A compiler cache serves only builds with the source path and the locale that filled it.
ARG SOURCE_DIR=/src
ARG LANG
WORKDIR ${SOURCE_DIR}
COPY . .
RUN --mount=type=cache,id=ballast,target=/root/.cache,sharing=locked \
    ./dev build && tools/stage.sh build /opt/ballast

FROM ${BASE_IMAGE}
# NVIDIA's container runtime brings the node's CUDA and OpenCL drivers. Other vendors' must be in
# the image; Mesa's are for AMD and Intel.
ARG OPENCL_DRIVERS=mesa-opencl-icd
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini ${OPENCL_DRIVERS} \
    && apt-get clean \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-log-init --home-dir /tmp --shell /bin/false ballast \
    && install --directory --owner ballast --group ballast /var/lib/ballast
COPY --from=build /opt/ballast /opt/ballast
# On these addresses, the daemon refuses to start until it is told how to admit callers.
# NVIDIA_VISIBLE_DEVICES is not set here, because the container would then take all of a node's GPUs.
ENV PATH=/opt/ballast/bin:${PATH} \
    BALLASTD_LISTEN=0.0.0.0:50051 \
    BALLASTD_HTTP=0.0.0.0:9464 \
    BALLASTD_STATE_DIR=/var/lib/ballast/state \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RUSTICL_ENABLE=radeonsi,iris
LABEL org.opencontainers.image.title=Ballast \
      org.opencontainers.image.description="Oversampling and SVM training on GPUs, over gRPC" \
      org.opencontainers.image.licenses=Apache-2.0
# The user is given as a number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 50051 9464
# The daemon must not be process 1, which would ignore the SIGALRM that ends a stuck daemon.
ENTRYPOINT ["tini", "--", "ballastd"]
