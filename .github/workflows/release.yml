# For a version tag: publishes the runner image, then moves the major tag that workflows name.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency: release

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write # The image.
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .ci/release check "$GITHUB_REF_NAME"
      - name: Build and start the image for each processor
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq qemu-user-static
          docker buildx create --use
          for platform in linux/amd64 linux/arm64; do
            docker buildx build --platform "$platform" --load --tag runner .
            docker run --rm --platform "$platform" runner --version
          done
      - name: Push
        if: env.REGISTRY
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --metadata-file "$RUNNER_TEMP/pushed.json" .
          digest=$(jq -r '."containerimage.digest"' "$RUNNER_TEMP/pushed.json")
          echo "image: $image@$digest" >>"$GITHUB_STEP_SUMMARY"

  major:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # The major tag.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          .ci/release major "$GITHUB_REF_NAME"
