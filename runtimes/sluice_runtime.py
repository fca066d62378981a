"""The Python runtime: loads a function's handler, and calls it for each event that the server sends.

src/workers/shim_channel.c describes the messages. Every module imported here lengthens a cold start, so
logging and botocore are adapted only when the function imports them.
"""

from __future__ import annotations

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

    Handler = Callable[[Any, "LambdaContext"], Any]

CHANNEL_FD = 3
OWN_PID = os.getpid()
NEWLINE_WITHIN_EVENT = "\x1e"
READY, RESULT, ERROR, INIT_ERROR = b"R", b"V", b"E", b"I"
SDK_HINT = ". Run 'sluice install-sdks' on the server for the AWS SDK, or put this package in the zip."


class LambdaContext:
    current_request_id = ""

    function_name = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
    function_version = os.environ["AWS_LAMBDA_FUNCTION_VERSION"]
    memory_limit_in_mb = os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]
    log_group_name = os.environ["AWS_LAMBDA_LOG_GROUP_NAME"]
    log_stream_name = os.environ["AWS_LAMBDA_LOG_STREAM_NAME"]
    identity = None

    def __init__(self, request_id: str, deadline_ms: int, arn: str, client_context: str) -> None:
        self.aws_request_id = request_id
        self.invoked_function_arn = arn
        self.client_context = decode_client_context(client_context) if client_context else None
        self._deadline_ms = deadline_ms

    def get_remaining_time_in_millis(self) -> int:
        return max(self._deadline_ms - int(time.time() * 1000), 0)


class LambdaError(Exception):
    """Shown as Runtime.KIND. The arguments are the kind and the message."""


def decode_client_context(encoded: str) -> object:
    import base64
    import types

    given = json.loads(base64.b64decode(encoded))
    return types.SimpleNamespace(**{name: given.get(name) for name in ("client", "custom", "env")})


def log(text: str) -> None:
    sys.stdout.write(text.replace("\n", NEWLINE_WITHIN_EVENT) + "\n")


# Modules that are adapted when they are imported.


def adapt_logging(logging: Any) -> None:
    """Lambda gives the root logger a handler, so functions only set its level."""
    formatter = logging.Formatter(
        "[%(levelname)s]\t%(asctime)s.%(msecs)03dZ\t%(aws_request_id)s\t%(message)s", "%Y-%m-%dT%H:%M:%S"
    )
    formatter.converter = time.gmtime
    handler = logging.Handler()
    handler.setFormatter(formatter)

    def emit(record: Any) -> None:
        record.aws_request_id = LambdaContext.current_request_id
        try:
            log(handler.format(record))
        except Exception:
            handler.handleError(record)

    handler.emit = emit
    logging.getLogger().addHandler(handler)


def adapt_botocore(httpsession: Any) -> None:
    """AWS_ENDPOINT_URL covers neither an old botocore nor an endpoint_url that names Amazon."""
    import re
    from urllib.parse import urlsplit

    served = re.compile(
        r"(.*\.)?(sqs|queue|sns|lambda|logs|monitoring|autoscaling|iam|sts)(-fips)?\.(.*\.)?"
        r"(amazonaws\.com(\.cn)?|api\.aws)\.?"
    )
    sluice = urlsplit(ENDPOINT)
    send = httpsession.URLLib3Session.send

    def send_to_sluice(session: Any, request: Any) -> Any:
        url = urlsplit(request.url)
        if served.fullmatch(url.hostname or ""):
            request.headers.setdefault("Host", url.netloc)  # as it was signed
            request.headers["X-Sluice-Host"] = sluice.netloc
            request.url = url._replace(scheme=sluice.scheme, netloc=sluice.netloc).geturl()
        return send(session, request)

    httpsession.URLLib3Session.send = send_to_sluice


ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
ADAPTERS = {"logging": adapt_logging, "botocore.httpsession": adapt_botocore}


class AdaptingFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adapt(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                ADAPTERS[name](module)

        spec.loader.exec_module = execute_and_adapt
        found: ModuleSpec = spec
        return found


# The handler.


def load_handler(spec: str) -> Handler:
    path, _, name = spec.rpartition(".")
    if not path:
        raise LambdaError("MalformedHandlerName", f"Bad handler '{spec}': it must be module.function")
    module_name = path.replace("/", ".")
    try:
        __import__(module_name)
    except ImportError as error:
        hint = SDK_HINT if error.name in ("boto3", "botocore") else ""
        raise LambdaError("ImportModuleError", f"Unable to import module '{path}': {error}{hint}") from None
    except SyntaxError as error:
        raise LambdaError("UserCodeSyntaxError", f"Syntax error in module '{path}': {error}") from None
    handler: Handler | None = getattr(sys.modules[module_name], name, None)
    if handler is None:
        raise LambdaError("HandlerNotFound", f"Handler '{name}' missing on module '{path}'")
    return handler


def report(error: Exception) -> str:
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    stack = traceback.format_list(frames)
    kind, message = type(error).__name__, str(error)
    if isinstance(error, LambdaError):
        kind, message = f"Runtime.{error.args[0]}", error.args[1]
    elif isinstance(error, ImportError) and error.name in ("boto3", "botocore"):
        message += SDK_HINT
    log(f"[ERROR] {kind}: {message}\nTraceback (most recent call last):\n{''.join(stack)}".rstrip())
    request_id = LambdaContext.current_request_id
    return json.dumps(
        {"errorMessage": message, "errorType": kind, "requestId": request_id, "stackTrace": stack}
    )


def encode_unusual(value: object) -> object:
    if type(value).__name__ == "Decimal":
        return float(str(value))
    if isinstance(value, bytes):
        return value.decode()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def invoke(handler: Handler, payload: bytes, context: LambdaContext) -> tuple[bytes, str]:
    try:
        result = handler(json.loads(payload), context)
        try:
            return RESULT, "null" if result is None else json.dumps(result, default=encode_unusual)
        except (TypeError, ValueError) as error:
            raise LambdaError("MarshalError", f"Unable to marshal response: {error}") from None
    except Exception as error:
        return ERROR, report(error)


def tell(kind: bytes, body: str) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.getpid() != OWN_PID:  # a fork's answer would pass for this invocation's, or the next one's
        os._exit(kind != RESULT)
    unsent = memoryview(b"%s%010d%s" % (kind, len(body), body.encode("ascii")))
    while unsent:
        unsent = unsent[os.write(CHANNEL_FD, unsent) :]


def main() -> None:
    os.set_inheritable(CHANNEL_FD, False)
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    sys.path[:1] = [os.environ["LAMBDA_TASK_ROOT"], os.path.join(os.environ["LAMBDA_SDK_DIR"], "python")]
    sys.dont_write_bytecode = True
    sys.meta_path.insert(0, AdaptingFinder())
    for name in ADAPTERS.keys() & sys.modules.keys():
        ADAPTERS[name](sys.modules[name])
    try:
        handler = load_handler(os.environ["_HANDLER"])
    except Exception as error:
        tell(INIT_ERROR, report(error))
        return

    tell(READY, "")
    with open(CHANNEL_FD, "rb", buffering=1 << 16) as channel:
        while head := channel.readline():
            length, request_id, deadline_ms, arn, trace, client_context = head[:-1].decode().split(" ")
            LambdaContext.current_request_id = request_id
            os.environ["_X_AMZN_TRACE_ID"] = trace
            context = LambdaContext(request_id, int(deadline_ms), arn, client_context)
            tell(*invoke(handler, channel.read(int(length)), context))


if __name__ == "__main__":
    main()
