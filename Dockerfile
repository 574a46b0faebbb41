# docker build --build-arg VERSION="$(git describe --tags --always --dirty)" -t lockstep .
# The Kafka client links the C library, so both images must be of one Debian release.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM $BUILD_IMAGE AS build
# The image would keep to its own Go, even one older than the toolchain in go.mod.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
ARG VERSION
RUN go build -trimpath -ldflags "-X main.version=$VERSION" -o /sink ./cmd/sink

FROM $RUN_IMAGE
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /sink /usr/local/bin/sink
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["sink"]
CMD ["run", "-c", "/etc/lockstep/sink.yaml"]
