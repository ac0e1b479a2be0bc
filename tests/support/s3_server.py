"""moto's S3 server on loopback."""

import threading
import uuid
from contextlib import contextmanager

import boto3
from moto.server import create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server

from support.http_server import serving


class S3:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.env = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.client = boto3.Session("testing", "testing", region_name="us-east-1").client("s3", endpoint_url=endpoint)
        self.requests = []  # the WSGI environment of each

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def put(self, uri, content, **options):
        bucket, _, key = uri.removeprefix("s3://").partition("/")
        self.client.put_object(Bucket=bucket, Key=key, Body=content, **options)
        return uri

    def objects(self, bucket_uri):
        """The content of every object, by key."""
        bucket = bucket_uri.removeprefix("s3://")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket)
        keys = [item["Key"] for page in pages for item in page.get("Contents", ())]
        return {key: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


class _QuietHandler(WSGIRequestHandler):
    def log(self, *arguments):
        pass


@contextmanager
def s3_server():
    moto, turn = create_backend_app("s3"), threading.Lock()

    def one_at_a_time(environment, start_response):
        # S3's conditional writes are atomic; moto's check first and write later.
        with turn:
            s3.requests.append(environment)
            return moto(environment, start_response)

    with make_server("127.0.0.1", 0, one_at_a_time, threaded=True, request_handler=_QuietHandler) as server:
        s3 = S3(f"http://127.0.0.1:{server.server_port}")
        with serving(server):
            yield s3
