export const MAX_REQUEST_BYTES = 8 * 1024 * 1024;
export const MAX_NODES = 1000;
/** The Durable Task Scheduler refuses a larger payload or entity. */
export const MAX_PAYLOAD_BYTES = 1024 * 1024;
/** A document, its secrets replaced by references, shares an entity with the record of what was made from it. */
export const MAX_STORED_DOCUMENT_BYTES = 384 * 1024;
