"""The shipper carries the lead's orders to the signer. It has no model."""
