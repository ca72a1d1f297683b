# `cargo xtask image` makes an image with the same contents, without Docker.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package fleetwright-operator --package fleetwright
RUN cd target/release \
 && install -D -t /image/bin fleetwright-operator fleetwright \
 && cp --parents --dereference $(ldd /image/bin/* | grep -o '/lib[^ ]*' | sort -u) /image

FROM scratch
COPY --from=build /image /
ENV PATH=/bin
USER 65532:65532
ENTRYPOINT ["fleetwright-operator"]
