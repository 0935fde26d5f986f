"""FORWARDER"""

# ruff: noqa
from theorycheck.render.draw.pictures import class_picture as class_picture
from theorycheck.render.draw.pictures import known_models as known_models
from theorycheck.render.draw.pictures import known_picture as known_picture
from theorycheck.render.draw.pictures import report_picture as report_picture
from theorycheck.render.draw.pictures import reported_class as reported_class
from theorycheck.render.draw.pictures import shading_key as shading_key
from theorycheck.render.draw.pictures import verdict_models as verdict_models
from theorycheck.render.draw.pictures import witness_picture as witness_picture
