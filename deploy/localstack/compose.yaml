# LocalStack for `wakelock dev --aws-endpoint`, `npm run test:localstack` and `cdk deploy`.
# See docs/deploy.md.
services:
  localstack:
    # The last image that starts without an auth token.
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:4566:4566"
    environment:
      # The functions are declared arm64 but hold no native code, so any machine can run them.
      LAMBDA_IGNORE_ARCHITECTURE: "1"
      # Without this, a deploy that forgets `functionUrl` succeeds, and its URL leads nowhere.
      CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES: "${CFN_IGNORE_UNSUPPORTED_RESOURCE_TYPES:-0}"
      # By default, a message on a queue that has been idle waits up to 10 s for its function.
      LAMBDA_EVENT_SOURCE_MAPPING_MAX_BACKOFF_ON_EMPTY_POLL_SEC: "1"
    volumes:
      # Only `cdk deploy` needs this: LocalStack runs each function in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
