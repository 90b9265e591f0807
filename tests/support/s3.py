"""moto's S3 server, on loopback and in this process."""

import logging
import uuid
from contextlib import contextmanager

import pytest

ENV = {
    "AWS_ACCESS_KEY_ID": "dummy-key-id",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret-key",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}
"""With these, boto3 looks for credentials nowhere else."""


class S3:
    def __init__(self, port):
        import boto3

        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.client = boto3.session.Session().client("s3", endpoint_url=self.url)

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex}"
        self.client.create_bucket(Bucket=name)
        return name

    def keys(self, bucket):
        return [
            found["Key"] for found in self.client.list_objects_v2(Bucket=bucket).get("Contents", [])
        ]


@contextmanager
def serve_s3():
    """While it runs, ENV is in the environment."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENV.items():
            patch.setenv(name, value)
        patch.delenv("AWS_PROFILE", raising=False)
        from moto.server import ThreadedMotoServer

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        try:
            yield S3(server.get_host_and_port()[1])
        finally:
            server.stop()


@pytest.fixture(scope="session")
def s3():
    """Import it into a test module or a conftest.py."""
    with serve_s3() as server:
        yield server
