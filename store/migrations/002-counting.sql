-- The built-in Reflector now counts across sessions, from typed details.
ALTER TABLE evidence ADD COLUMN outside BOOLEAN DEFAULT false;
ALTER TABLE evidence ADD COLUMN detail JSON;
ALTER TABLE bullets ADD COLUMN folded VARCHAR[] DEFAULT [];
