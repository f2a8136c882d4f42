FROM python:3.11-slim

# Add the toolchains that your repositories' tests need.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git openssh-client \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md /source/
COPY shiproom /source/shiproom
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[aws,claude,openai,pkcs11]' && rm -r /source

RUN useradd --create-home shiproom
USER shiproom
WORKDIR /home/shiproom
ENTRYPOINT ["shiproom"]
CMD ["-C", "workspace", "up"]
