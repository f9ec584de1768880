"""Messages between blocks: the codec, the protocol, shared memory and sockets."""
