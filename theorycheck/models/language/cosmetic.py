"""The attributes of Graphviz that only change the picture."""

_NAMES = """
    _background _draw_ _hdraw_ _hldraw_ _ldraw_ _tdraw_ _tldraw_ URL area arrowsize bb beautify bgcolor center
    charset class cluster clusterrank color colorscheme comment compound concentrate constraint Damping
    decorate defaultdist dim dimen diredgeconstraints distortion dpi edgeURL edgehref edgetarget edgetooltip
    epsilon esep fillcolor fixedsize fontcolor fontname fontnames fontpath fontsize forcelabels gradientangle
    group head_lp headURL headclip headhref headlabel headport headtarget headtooltip height href id image
    imagepath imagepos imagescale inputscale K key label labelURL labelangle labeldistance labelfloat
    labelfontcolor labelfontname labelfontsize labelhref labeljust labelloc labeltarget labeltooltip landscape
    layer layers layout len levels levelsgap lheight lp lwidth margin maxiter mclimit mindist minlen mode
    model name newrank nodesep nojustify normalize nslimit nslimit1 ordering orientation outputorder overlap
    overlap_scaling pack packmode pad page pagedir pencolor penwidth peripheries pin pos quantum rank rankdir
    ranksep ratio rects regular remincross repulsiveforce resolution root rotate rotation samehead sametail
    samplepoints scale searchsize sep shape shapefile sides size skew smoothing sortv splines start style
    stylesheet tail_lp tailURL tailclip tailhref taillabel tailport tailtarget tailtooltip target tooltip
    truecolor vertices viewport width xdotversion xlabel xlp z
"""
COSMETIC = frozenset(_NAMES.split())
