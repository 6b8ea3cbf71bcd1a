# After `cargo xtask package`:  docker build -t pinfold dist/image
#
# The sandbox needs no capability, no root and no change to the runtime's seccomp profile.
FROM debian:13-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git ripgrep tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --shell /bin/bash pinfold \
    && install --directory --owner pinfold --group pinfold /work
# For another `--user`, and for `--tmpfs`, which copies a folder's mode but not its owner.
RUN chmod 1777 /home/pinfold

# A builder that does not set it fails here. Give it `--build-arg TARGETARCH=amd64`, or arm64.
ARG TARGETARCH
COPY ${TARGETARCH}/bin/ /usr/local/bin/
COPY ${TARGETARCH}/share/ /usr/local/share/

# By number, so that Kubernetes can see that it is not root.
USER 1000:1000
ENV LANG=C.UTF-8
WORKDIR /work
# Process 1 is deaf to signals that it does not catch, and has to reap orphans.
ENTRYPOINT ["tini", "--", "pinfold"]
