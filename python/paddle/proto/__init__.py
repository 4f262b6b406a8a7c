"""The Protobuf messages that describe a `paddle.v2` model."""
