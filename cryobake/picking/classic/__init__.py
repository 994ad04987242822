"""The ten algorithms of the 2003 bakeoff, as we read section 2.3 of Zhu et al. (2004).

Each picker is a module named after its entrant. The other modules are the stages they share.
"""
