//! What a view says of a request.
