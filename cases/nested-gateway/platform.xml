<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <zone id="site" routing="Full">
      <zone id="room" routing="Full"><host id="a" speed="1Gf"/></zone>
      <zone id="door" routing="Full"><host id="gate" speed="1Gf"/></zone>
      <link id="inner" bandwidth="100MBps" latency="0s"/>
      <zoneRoute src="room" dst="door" gw_src="a" gw_dst="gate"><link_ctn id="inner"/></zoneRoute>
    </zone>
    <zone id="away" routing="Full"><host id="b" speed="1Gf"/></zone>
    <link id="outer" bandwidth="1GBps" latency="0s"/>
    <zoneRoute src="site" dst="away" gw_src="gate" gw_dst="b"><link_ctn id="outer"/></zoneRoute>
  </zone>
</platform>
