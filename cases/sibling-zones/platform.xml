<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <zone id="A" routing="Full"><host id="a" speed="1Gf"/></zone>
    <zone id="B" routing="Full"><host id="b" speed="1Gf"/></zone>
    <link id="l" bandwidth="100MBps" latency="0s"/>
    <zoneRoute src="A" dst="B" gw_src="a" gw_dst="b"><link_ctn id="l"/></zoneRoute>
  </zone>
</platform>
