#!/bin/sh
# Runs the example offline, from two small repositories to a report. Needs daydream, git, python3 and node.
#
#     examples/tasks/run.sh [FOLDER]
set -eu
example=$(cd "$(dirname "$0")" && pwd)
folder=${1:-tasks-example}

if [ ! -e "$folder/manifest.json" ]; then
  mkdir -p "$folder"
  for name in textkit basket basket-tests scripted_agent.py pi_agent.py; do
    cp -R "$example/$name" "$folder/"
  done
  for name in textkit basket; do
    git -C "$folder/$name" init -q
    git -C "$folder/$name" add -A
    git -C "$folder/$name" -c user.name=Example -c user.email=example@invalid -c commit.gpgsign=false \
      commit -qm "Add $name"
  done
  sed -e "s/TEXTKIT_COMMIT/$(git -C "$folder/textkit" rev-parse HEAD)/" \
      -e "s/BASKET_COMMIT/$(git -C "$folder/basket" rev-parse HEAD)/" \
      "$example/manifest.json" >"$folder/manifest.json"
fi

daydream tasks run "$folder/manifest.json" --exec --jobs 2
daydream report --notebook tasks "$folder/results"
