"""The built-in readers, registered in pyproject.toml.

A format that embeds another has the higher priority. All are below 0, so that a reader from another
package gets the files that hold its markers.
"""
