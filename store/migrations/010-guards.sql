-- The shell commands that the hook denies, each with the bullet that is its reason.
CREATE TABLE guards (bullet VARCHAR, command VARCHAR, remind BOOLEAN);
