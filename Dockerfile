FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package onecdc-cli && strip target/release/onecdc

# glibc, CA certificates and time zones; no shell, and no PostgreSQL, so set a database URL.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/onecdc /usr/local/bin/onecdc
WORKDIR /etc/onecdc
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/onecdc"]
