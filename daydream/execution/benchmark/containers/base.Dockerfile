# The default base image. Another one needs bash, git and Python 3.11 or later, and for Pi also pi, rg and fd.
FROM node:22-trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates fd-find git python3 ripgrep \
    && rm -rf /var/lib/apt/lists/* \
    && ln -s /usr/bin/fdfind /usr/local/bin/fd
RUN npm install --global --ignore-scripts @earendil-works/pi-coding-agent@1.10.0
